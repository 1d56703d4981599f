"""MathML and Office equations on one line, such as (a+b)/2 or x²."""

from collections.abc import Iterable

from longread.sources.markup import Element, child, children, name_of, setting
from longread.sources.notation import grouped, scripted

_TOKENS = frozenset({"mi", "mn", "mo", "mtext", "r", "t"})
_NOT_SHOWN = frozenset({"annotation", "annotation-xml", "mphantom", "del", "moveFrom"})


def mathml(element: Element) -> str:
    name = name_of(element)
    if name in _NOT_SHOWN:
        return ""
    if not len(element):
        text = element.text or ""
        return " " if name == "mspace" else text if name == "mtext" else _token(text)
    parts = [mathml(inner) for inner in element]
    first, second, third = [*parts, "", ""][:3]
    match name:
        case "mfrac":
            return _fraction(first, second, barred=element.get("linethickness", "1").rstrip("ptxem") != "0")
        case "msup" | "mover":
            return _scripts(first, "", second)
        case "msub" | "munder":
            return _scripts(first, second, "")
        case "msubsup" | "munderover":
            return _scripts(first, second, third)
        case "mmultiscripts":
            split = next((at for at, inner in enumerate(element) if name_of(inner) == "mprescripts"), len(parts))
            after, before = parts[1:split], parts[split + 1 :]
            base = _scripts(first, "".join(after[::2]), "".join(after[1::2]))
            return _scripts("", "".join(before[::2]), "".join(before[1::2])) + base
        case "msqrt":
            return _root(_joined(element, parts), "")
        case "mroot":
            return _root(first, second)
        case "mfenced":
            return element.get("open", "(") + element.get("separators", ",")[:1].join(parts) + element.get("close", ")")
        case "mtable":
            return "; ".join(parts)
        case "mtr" | "mlabeledtr":
            return " ".join(parts)
    return _joined(element, parts)


def office_math(element: Element | None) -> str:
    if element is None or name_of(element) in _NOT_SHOWN or name_of(element).endswith("Pr"):
        return ""

    def part(name: str) -> str:
        return office_math(child(element, name))

    def parts(name: str) -> Iterable[str]:
        return map(office_math, children(element, name))

    def sign(path: str, default: str) -> str:
        return default if (given := setting(element, path)) is None else given

    match name_of(element):
        case "t":
            return element.text or ""
        case "f":
            return _fraction(part("num"), part("den"), barred=setting(element, "fPr/type") != "noBar")
        case "sSup" | "sSub" | "sSubSup":
            return _scripts(part("e"), part("sub"), part("sup"))
        case "sPre":
            return _scripts("", part("sub"), part("sup")) + part("e")
        case "limLow":
            return _scripts(part("e"), part("lim"), "")
        case "limUpp":
            return _scripts(part("e"), "", part("lim"))
        case "rad":
            return _root(part("e"), part("deg"))
        case "nary":
            return f"{_scripts(sign('naryPr/chr', '∫'), part('sub'), part('sup'))} {part('e')}"
        case "d":
            return sign("dPr/begChr", "(") + sign("dPr/sepChr", "|").join(parts("e")) + sign("dPr/endChr", ")")
        case "func":
            return f"{part('fName')} {part('e')}"
        case "acc":
            return part("e") + sign("accPr/chr", "\u0302")
        case "bar":
            return part("e") + "\u0305"
        case "m":
            return "; ".join(parts("mr"))
        case "mr":
            return " ".join(parts("e"))
        case "eqArr":
            return "; ".join(parts("e"))
    return _joined(element, [office_math(inner) for inner in element])


def _token(text: str) -> str:
    """Invisible times and plus draw nothing, and function application is a gap."""
    return text.strip().translate({0x2061: " ", 0x2062: None, 0x2063: ",", 0x2064: None})


def _joined(element: Element, parts: list[str]) -> str:
    """A space keeps a fraction or a power from taking in what stands beside it: 1 1/2 is not 11/2."""
    joined: list[str] = []
    last_was_built = False
    for inner, text in zip(element, parts, strict=True):
        if text:
            is_built = name_of(inner) not in _TOKENS
            would_fuse = bool(joined) and joined[-1][-1].isalnum() and text[0].isalnum()
            joined.append(f" {text}" if would_fuse and (is_built or last_was_built) else text)
            last_was_built = is_built
    return "".join(joined)


def _fraction(numerator: str, denominator: str, barred: bool) -> str:
    if not barred:
        return f"{numerator}; {denominator}"
    # In 1/2a or 1/ab, nothing says where the denominator ends.
    below = f"({denominator})" if denominator.isalpha() and len(denominator) > 1 else grouped(denominator)
    return f"{grouped(numerator)}/{below}"


def _scripts(base: str, below: str, above: str) -> str:
    if any(sign in base for sign in "/+−-^"):
        base = grouped(base)
    return base + scripted(below, "sub") + scripted(above, "super")


def _root(radicand: str, degree: str) -> str:
    return f"{scripted(degree, 'super')}√{grouped(radicand)}"
