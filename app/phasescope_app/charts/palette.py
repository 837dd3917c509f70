"""Colours by name. The hues are from Paul Tol's schemes, which are made for colour-blind readers."""

_PHASES = {
    "Ia": "#DDDDDD",
    "Ib": "#99DDFF",
    "II": "#77AADD",
    "III": "#44BB99",
    "IV": "#EEDD88",
    "V": "#EE8866",
    "VIa": "#FFAABB",
    "VIb": "#BBCC33",
}
_FIXED = {**_PHASES, "black": "#1B1F27", "white": "#FFFFFF", "peak": "#B3260A", "violet": "#6A3D9A"}

# name: (on light paper, on dark paper)
_THEMED = {
    "ink": ("#1B1F27", "#ECEEF2"),
    "muted": ("#666E7A", "#A3ABB8"),
    "paper": ("#FFFFFF", "#181B21"),
    "blue": ("#0077BB", "#5AB0F0"),
    "cyan": ("#1FA3D6", "#7FDBFF"),
    "teal": ("#009988", "#3CCBB5"),
    "orange": ("#E8701F", "#FFA45C"),
    "red": ("#CC3311", "#FF7A5C"),
    "magenta": ("#EE3377", "#FF77AA"),
    "purple": ("#6A3D9A", "#C0A0F0"),
    "olive": ("#807A1A", "#D6CF5C"),
    "brown": ("#8C564B", "#C99A8E"),
    "pink": ("#D98CC8", "#FF9ECF"),
    "slate": ("#93A1B8", "#6F7F99"),
    "green": ("#117733", "#5FBF6F"),
    "wine": ("#882255", "#C9568F"),
    "sand": ("#CCA62F", "#F0DC96"),
    "lime": ("#6FA800", "#A8E04A"),
}

PIN_COLOURS = ("olive", "pink", "brown", "slate")  # no other series has these


def resolve(colour: str, theme: str = "light") -> str:
    """The hex code of a named colour. A hex code stands for itself."""
    if colour in _THEMED:
        return _THEMED[colour][theme == "dark"]
    return _FIXED.get(colour, colour)
