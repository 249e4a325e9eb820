"""The small words, folded, that give a statement its shape."""

NEGATIONS = frozenset({"not", "never", "nor", "nobody", "nao", "nunca", "nem", "jamais", "nenhum", "nenhuma"})
WITHOUT = frozenset({"without", "sem"})
OF = frozenset({"of", "de", "do", "da", "dos", "das"})
ARROWS = frozenset({"→", "->", "=>"})
TOWARDS = frozenset({"to", "para", "pro", "p", "pros", "pras", "into"})
PREPOSITIONS = TOWARDS | {"with", "by", "from", "com", "por", "pelo", "pela", "pelos", "pelas"}
SETTINGS = frozenset(
    {"for", "para", "pro", "in", "on", "at", "no", "na", "nos", "nas", "em", "when", "quando"}
)
ARTICLES = frozenset({"the", "a", "an", "o", "os", "as", "our", "my", "meu", "minha", "nosso", "nossa"})
THAN = frozenset({"over", "to", "than", "a", "ao", "que"})
COPULAS = frozenset({"is", "are", "é", "são"})
SWITCHES = {"on": "enabled", "off": "disabled"}
SPEAKER = frozenset({"i", "we", "eu", "gente", "me"})
PREFERRING = frozenset({"like", "prefer"})
OURSELVES = frozenset({"team", "company", "project", "everyone", "time", "equipe", "empresa", "projeto"})
#: After "for" or "in" these say how or why something ended, and not where.
NO_PLACES = OURSELVES | {"good", "favor", "favour", "end", "reasons", "repo", "vez", "fim", "mundo"}
#: In capitals these are only stressed. Any other word of a letter or two is then a label, like "US".
STRESSED = frozenset(
    {"i", "no", "do", "is", "be", "or", "ou", "on", "in", "to", "if", "we", "my", "ok", "up"}
)
BREAKS = frozenset({",", ";", ".", "!", "?", "(", ")", "but", "mas", "porem"})

# Words too small to be parts, which still turn a statement round. Each set lists its sides.
CONTRASTS = [
    [frozenset(side.split()) for side in sides.split("/")]
    for sides in (
        "up / down",
        "on / off",
        "over / under",
        "more most mais / few",
        "all every todos todas / some alguns algumas",
        "and / or ou",
        "must need needs deve devem precisa / can pode podem",
        "my / your",
        "my i meu minha eu / his he ele dele / her she ela dela / their they eles deles",
        "to para / from",
        "until ate / desde",
    )
]
