"""The words that tell a person's name from other capitalised words. All are folded."""

from soneca.language.date_words import MONTH_NAMES, WEEKDAYS
from soneca.language.terms import STOP_WORDS

_ROLES = """
    mother mom mum father dad sister brother wife husband partner boyfriend girlfriend ex son daughter aunt
    uncle cousin grandmother grandfather grandma grandpa niece nephew friend boss manager colleague coworker
    neighbour neighbor roommate therapist doctor teacher fiance fiancee named called mr mrs ms miss dr prof
    mae pai irma irmao esposa esposo marido mulher namorado namorada noivo noiva companheiro companheira
    filho filha tia tio prima primo avo sobrinho sobrinha sogro sogra cunhado cunhada padrasto madrasta
    amigo amiga chefe gerente gestor gestora colega vizinho vizinha terapeuta medico medica professor
    professora socio socia chamado chamada sr sra dra dona
"""
_DOINGS = """
    said says told asked thinks wants yelled shouted called texted criticised criticized ignored laughed
    left disse diz falou fala contou pediu perguntou acha quer gritou ligou mandou criticou ignorou riu
    brigou terminou
"""
_NOT_PEOPLE = """
    deus god jesus cristo christ buda buddha natal christmas pascoa easter carnaval covid whatsapp zoom
    internet english portuguese ingles portugues samaritans lifeline user usuario usuaria person pessoa
    cliente client paciente alguem someone somebody ninguem nobody everyone todos todo nada nothing algo
    something tudo everything hoje ontem today yesterday sempre nunca always never agora corpo body voz
    voice
"""

ROLES = frozenset(_ROLES.split())
DOINGS = frozenset(_DOINGS.split())
COMPANY = frozenset({"with", "com"})
PLACING = frozenset({"in", "at", "em", "no", "na", "nos", "nas"})
PARTICLES = frozenset({"de", "da", "do", "dos", "das", "van", "von"})
NEVER_NAMES = (
    STOP_WORDS | ROLES | {*_NOT_PEOPLE.split(), *MONTH_NAMES, *WEEKDAYS, *(f"{d}s" for d in WEEKDAYS)}
)
