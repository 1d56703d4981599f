"""Asks a question and a follow-up about the example story, loading the models once."""

from pathlib import Path

from longread import Longread

with Longread().open(Path(__file__).with_name("the-ferry.epub")) as story:
    answer = None
    for question in ("Who runs the ferry?", "Where was he born?"):
        answer = story.ask(question, after=answer)
        print(answer.text if answer.found else "The story does not say.")
        for citation in answer.citations:
            print(f"  {citation.section}, {citation.start}:{citation.end}: {citation.quote}")
