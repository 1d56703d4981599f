"""A short reading test. A very small model says yes to nearly anything, and its odds must then decide nothing."""

from collections.abc import Callable, Sequence

from longread.backends.chat import Conversation

FORMAT_VERSION = 1
_TEXT = "Ines sold the mill to Paulo in 1902. Paulo thought of adding a second wheel, but he never did."
_RIGHT_ANSWERS = {
    "Did Paulo buy the mill?": "Yes",
    "Did Ines buy the mill from Paulo?": "No",
    "Did Paulo add a second wheel?": "No",
    "Was the mill sold in 1920?": "No",
}
_LEAST_LEAD = 2.0  # in log-probability


def passes(odds: Callable[[Conversation, Sequence[str]], list[float]]) -> bool:
    def lead(question: str, answer: str) -> float:
        conversation = Conversation("You read carefully.", text=_TEXT, question=question, request="Reply Yes or No.")
        yes, no = odds(conversation, ("Yes", "No"))
        return yes - no if answer == "Yes" else no - yes

    return all(lead(*item) >= _LEAST_LEAD for item in _RIGHT_ANSWERS.items())
