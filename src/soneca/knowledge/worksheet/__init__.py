"""Letting a model read what the rules may have missed: the user's own agent, or a configured LLM.

`sheets` hands a worksheet out, and `marking` takes the answer in once it has passed `checking`. For a
configured LLM, `consulting` does both in a loop, within the daily cap of `spending`.
"""

from soneca.knowledge.worksheet.consulting import consult
from soneca.knowledge.worksheet.marking import hand_in
from soneca.knowledge.worksheet.sheets import hand_out
from soneca.knowledge.worksheet.spending import spending

__all__ = ["consult", "hand_in", "hand_out", "spending"]
