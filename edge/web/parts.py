"""What a view or a report is made of. Everything given here is text, never markup."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from edge.web.figure import Figure


@dataclass(frozen=True, slots=True)
class Abnormal:
    """A paragraph, cell or fact that must catch the eye: it gets a sign and bold type as well as colour."""

    text: str


@dataclass(frozen=True, slots=True)
class Link:
    """`address` is relative to the page or report. A link with an `id` keeps the focus when it moves."""

    text: str
    address: str
    current: bool = False
    abnormal: bool = False
    id: str | None = None


Cell = Abnormal | Link | str | float | int | None


@dataclass(frozen=True, slots=True)
class Summary:
    """What the reader must know first. The first sentence of `text` stands out."""

    text: str
    abnormal: bool = False
    link: Link | None = None


@dataclass(frozen=True, slots=True)
class Table:
    """None is shown as a dash, and a float to four figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""


@dataclass(frozen=True, slots=True)
class TextBox:
    """A box to type in. Like the other controls, it sets `name` in the page's address."""

    name: str
    label: str
    value: str = ""
    placeholder: str = ""


@dataclass(frozen=True, slots=True)
class Menu:
    """One of `options`, which give each value's words."""

    name: str
    label: str
    options: Mapping[str, str]
    chosen: str


@dataclass(frozen=True, slots=True)
class Checklist:
    """Any of `options`. It stays folded until it is wanted."""

    name: str
    label: str
    options: Mapping[str, str]
    chosen: Collection[str]


@dataclass(frozen=True, slots=True)
class Controls:
    fields: Sequence[TextBox | Menu | Checklist]


Part = str | Abnormal | Summary | Mapping[str, Cell] | Table | Figure | Controls | list[Link]


@dataclass(frozen=True, slots=True)
class Section:
    """A string is a paragraph, a mapping is a list of facts and a list of links is a row of buttons.

    A link to `#anchor` leads here.
    """

    title: str
    parts: Sequence[Part]
    anchor: str | None = None
