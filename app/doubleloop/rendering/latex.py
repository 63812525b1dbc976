"""Any text as LaTeX that compiles without a further package."""

import unicodedata

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "\u2264": r"$\leq$",
    "\u2265": r"$\geq$",
    "\u2260": r"$\neq$",
    "\u2248": r"$\approx$",
    "\u2212": "$-$",
    "\u2192": r"$\rightarrow$",
    "\u00b5": r"$\mu$",
}
# What pdfLaTeX takes as it is, in its default font encoding. The accents are those of letters such as é and č.
_PLAIN = frozenset("\u00a0§©®°±²³·¹¼½¾×÷ßÆæØøŁłŒœ\u2013\u2014\u2018\u2019\u201c\u201d…€£")  # noqa: RUF001
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma sigma tau upsilon phi "
    "chi psi omega"
)
_CAPITALS = "A B Gamma Delta E Z H Theta I K Lambda M N Xi O Pi P S Sigma T Upsilon Phi X Psi Omega"
for _first, _names in ((0x3B1, _GREEK), (0x391, _CAPITALS)):
    _LATEX |= {chr(code): name if len(name) == 1 else f"$\\{name}$" for code, name in enumerate(_names.split(), _first)}


def as_latex(text: str) -> str:
    """The text on one line."""
    return "".join(map(_character, unicodedata.normalize("NFC", " ".join(text.splitlines()))))


def _character(character: str) -> str:
    if character in _LATEX or character in _PLAIN or character.isascii():
        return _LATEX.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return character if character < "\u0100" else f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    if unicodedata.decomposition(character).startswith(("<sub>", "<super>")):
        where = "super" if "<super>" in unicodedata.decomposition(character) else "sub"
        return f"\\text{where}script{{{as_latex(unicodedata.normalize('NFKD', character))}}}"
    # XeLaTeX and LuaLaTeX print it, given a font. pdfLaTeX would stop, and prints its number instead.
    return f"{{\\ifdefined\\Umathchar {character}\\else(U+{ord(character):04X})\\fi}}"
