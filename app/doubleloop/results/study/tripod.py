"""Where the report covers each item of TRIPOD+AI (Collins et al., BMJ 2024;385:e078378), and what the author adds."""

from doubleloop.rendering.document import Block, Grid, note
from doubleloop.results.base import Section
from doubleloop.results.draft import Draft

# The item, its topic, the ids of the sections that cover it if the report has them, and what is left to the author.
_ITEMS: tuple[tuple[str, str, tuple[str, ...], str], ...] = (
    ("1, 2", "Title and abstract", ("answer",), "Write both. The answer has the main figures."),
    ("3a-c, 4", "Background and aims", (), "The clinical need, the users, known inequalities, and your aims."),
    ("5a, 5b", "Source and dates of the data", (), "How and when the data were gathered."),
    ("6a", "Setting", ("data",), "The kind of care, and where the centres are."),
    ("6b, 6c", "Eligibility and treatment", (), "Who could take part, and how they were treated."),
    ("7", "Preparing the data", ("data", "methods"), "All that was done before the upload."),
    ("8a-c", "Outcome", ("data",), "What the target means, who judged it, when, and knowing what."),
    ("9a-c", "Predictors", ("data",), "Why these, how and when they were measured, and by whom."),
    ("10", "Size of the study", ("data",), "Why that is enough."),
    ("11", "Missing values", ("data", "methods"), "Why values are missing."),
    ("12a-c", "Splits, preprocessing, models and tuning", ("methods",), "Why you chose these methods."),
    ("12d", "How centres' differences were measured", ("new-origin",), ""),
    ("12e", "Measures of performance", ("methods",), "Why they suit the decision."),
    ("12f, 24", "Updating a model", (), "Any recalibration that you made. None is made here."),
    ("12g", "How a model was applied to other data", ("validation",), ""),
    ("13", "Imbalance of the classes", ("methods",), "The reason for any weights or resampling listed there."),
    ("14", "Fairness", (), "Your approach. /group-scores?by=COLUMN gives the figures for any subgroup."),
    ("15", "What the model gives", ("risks",), "The reason for any threshold."),
    ("16, 20c", "Training against evaluation data", ("validation",), "Differences of setting and definition."),
    ("17", "Ethics", (), "Approval and consent."),
    ("18a-d", "Funding, interests, protocol, registration", (), "State each."),
    ("18e, 18f", "Sharing data and code", (), "Where they are. bundle.zip reproduces the scores."),
    ("19", "Patients and the public", (), "How they were involved, if they were."),
    ("20a", "Flow of participants", ("data",), "Those left out before the upload."),
    ("20b", "Their characteristics", ("data",), "Whatever is not a feature, such as dates and follow-up."),
    ("21", "Participants and events in each analysis", ("data",), "/splits has the counts of every split and fold."),
    ("22", "The model itself", (), "Fit a final model, and publish its download."),
    (
        "23a",
        "Performance with intervals",
        ("scores", "comparison", "risks", "validation"),
        "The subgroups that matter.",
    ),
    ("23b", "Differences between centres", ("new-origin",), ""),
    ("25, 26", "Interpretation and limits", ("answer",), "What the results mean, and what may bias them."),
    ("27a-c", "Use in care", (), "Poor input, the users' skills, and the next steps."),
)


def _checklist(draft: Draft) -> list[Block]:
    titles = {chapter.id: chapter.title for chapter in draft.chapters}
    rows = []
    for item, topic, sections, left_to_do in _ITEMS:
        covered_in = [titles[id] for id in sections if id in titles]
        usually_left = "Nothing." if covered_in else "All of it, if it applies."
        rows.append([item, topic, "; ".join(covered_in) or "Not covered", left_to_do or usually_left])
    header = ("Item", "Topic", "In this report", "Left to the author")
    source = "The item numbers are those of TRIPOD+AI (Collins et al., BMJ 2024). A journal wants its official form."
    return [Grid("What is covered", header, rows, labels=4), note(source)]


CHECKLIST = Section(id="tripod", title="TRIPOD+AI checklist", build=_checklist, on_page=None)
