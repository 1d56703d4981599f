"""The answers in an OpenDocument form."""

from longread.sources.markup import Element, attribute, children, integer, name_of
from longread.sources.notation import tick_box


class Forms:
    def __init__(self, root: Element | None) -> None:
        forms = () if root is None else root.iter("{*}forms")
        self._controls = {attribute(control, "id"): control for form in forms for control in form.iter()}

    def answer(self, field: Element) -> str:
        """What a control shows, or a form field that came from Word."""
        if name_of(field) != "control":
            return _word_answer(field)
        control = self._controls.get(attribute(field, "control"))
        if control is not None and name_of(control) in ("checkbox", "radio"):
            state = attribute(control, "current-state") or attribute(control, "current-selected")
            return f"{tick_box(state in ('checked', 'true'))} {attribute(control, 'label')}"
        chosen = [option for option in children(control, "option") if attribute(option, "current-selected") == "true"]
        typed = attribute(control, "current-value") or attribute(control, "label")
        return typed or ", ".join(attribute(option, "label") for option in chosen)


def _word_answer(field: Element) -> str:
    settings = [(attribute(entry, "name"), attribute(entry, "value")) for entry in field]
    if attribute(field, "type").endswith("FORMCHECKBOX"):
        return tick_box(("Checkbox_Checked", "true") in settings)
    entries = dict(enumerate(value for name, value in settings if name == "Dropdown_ListEntry"))
    return entries.get(integer(dict(settings).get("Dropdown_Selected"), 0), "")
