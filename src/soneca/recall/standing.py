"""What no set of labelled questions teaches: an item's standing, a turn's source, and the time asked for.

Each is added to the log-odds, so 0.7 doubles the odds.
"""

from datetime import datetime

import numpy as np

from soneca.language.passages import Trait
from soneca.model.item import Item, Status
from soneca.recall.arrays import Floats
from soneca.recall.candidates import Candidates, within

# A replaced item passes its score to its successor, so it loses none.
_STATUS = {Status.VALIDATED: 0.0, Status.PROPOSED: -0.3, Status.DISPUTED: -0.3, Status.DEPRECATED: 0.0}
_SALIENCE = 0.6  # from the least to the most
_PINNED, _ARCHIVED, _SECOND_HAND = 0.3, -0.3, -0.7
_FRESH, _FRESH_SECONDS = 0.1, 30 * 86_400  # Only enough to put the newer of two alike first.
# "Yesterday" can only mean when it was said, while "3 May" may be a deadline that was talked about.
_OUTSIDE_RELATIVE, _OUTSIDE_NAMED = -2.0, -0.3


def adjustments(found: Candidates, now: datetime) -> Floats:
    catalog, dates = found.catalog, found.question.dates
    moments = catalog.entries.at[found.entries]
    added = _FRESH * np.exp(np.minimum(moments - now.timestamp(), 0) / _FRESH_SECONDS)
    added += _SECOND_HAND * (catalog.entries.traits[found.entries] & Trait.SECOND_HAND > 0)
    for place in np.flatnonzero(catalog.entries.is_item[found.entries]):
        added[place] += _of_item(catalog.items[int(found.entries[place])])
    if (inside := within(dates, moments)).any():
        is_firm = any(date.relative or date.bound for date in dates)
        added += ~inside * (_OUTSIDE_RELATIVE if is_firm else _OUTSIDE_NAMED)
    return np.asarray(added, np.float32)


def _of_item(item: Item) -> float:
    return (
        _STATUS[item.status]
        + _SALIENCE * (item.salience - 0.5)
        + _PINNED * item.pinned
        + _ARCHIVED * item.archived
    )
