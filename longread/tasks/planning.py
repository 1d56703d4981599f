"""What the model makes of a question before it reads anything: what it refers to, and what kind of reading it needs."""

from collections.abc import Sequence
from enum import StrEnum

from longread.backends.chat import Chat, Conversation, Example
from longread.results import Answer
from longread.text.sentences import count_words, one_line


class Kind(StrEnum):
    """The values are what the model replies, so each is a word with a first token of its own."""

    FACT = "fact"
    YES_OR_NO = "confirm"
    LIST = "list"
    EXPLANATION = "explain"
    EACH_DOCUMENT = "both"
    OVERVIEW = "overview"
    OPENING = "start"
    ENDING = "end"
    LATEST = "latest"
    SECTION = "section"
    PAGE = "page"
    OUTLINE = "titles"


_KINDS = """You sort a reader's questions about a document. Reply with one word.

fact: asks who, what, which, where, when, why or how much
confirm: can be answered with yes or no
list: asks for several items
explain: asks how something works, or to describe it
both: asks about each of several documents
overview: asks what the whole document is about
start: asks about the document's opening
end: asks about the document's ending
latest: asks about the newest entry of a log
section: asks about one chapter or section
page: asks about a numbered page
titles: asks for the document's headings

What is the key? fact
who does the heir end up marrying: fact
what happens to the miller's dog: fact
why was the first design dropped: fact
which page is the map on: fact
is there a flag for that, and what is its name: fact
is parking included: confirm
I joined last May. do I get the bonus? confirm
Did they sell the farm in the end? confirm
what tools do I need: list
how does the scheduler work: explain
compare the two: who wrote each: both
what's this about: overview
what is the first sentence: start
how does the story finish: end
what did the most recent commit change: latest
what goes on in chapter 4: section
what is the final section about: section
what's on page 12: page
what are the chapters called: titles"""

_REWRITING = (
    "You rewrite the last question of a conversation so that it can be understood alone. Replace pronouns and "
    "missing words with the names and subjects that they stand for, and change nothing else. Do not answer it."
)
_BRIDGE = "Q: Who built the stone bridge?\nA: Ottilie Marsh built the stone bridge, and later the toll house."
_REWRITTEN = (
    Example(_BRIDGE, "how long did it take her", "How long did it take Ottilie Marsh to build the stone bridge?"),
    Example(_BRIDGE, "what about the church?", "Who built the church?"),
    Example(_BRIDGE, "is the river tidal", "Is the river tidal?"),
    Example("Q: Who closed the mine?\nA: The council closed the mine.", "why?", "Why did the council close the mine?"),
)
_TURNS_RECALLED = 4


def kind_of(question: str, chat: Chat) -> Kind:
    odds = chat.odds(Conversation(_KINDS, question=question), list(Kind))
    return list(Kind)[odds.index(max(odds))] if odds else Kind.FACT


def standing_alone(question: str, earlier: Sequence[Answer], chat: Chat) -> str:
    """A follow-up, with what it refers to spelled out."""
    turns = "\n".join(f"Q: {turn.question}\nA: {turn.text or 'Not found.'}" for turn in earlier[-_TURNS_RECALLED:])
    conversation = Conversation(_REWRITING, _REWRITTEN, turns, question=question, cue="The question in full")
    [rewritten] = chat.write([conversation], count_words(question) + 20, one_line=True)
    return one_line(rewritten) or question
