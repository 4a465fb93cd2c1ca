"""Which of a data set's sorted people are fitted on, and which are kept for reporting."""

SPLITS = {"report": slice(0, None, 2), "fit": slice(1, None, 2), "all": slice(None)}
