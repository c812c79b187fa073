"""What the sections on key and tempo relations share."""

from confcal.core.labels import CI, COUNT, Column

RELATION_CAPTION = "Lines are 95% intervals."
RELATION_COLUMNS = {
    "relation": Column("Relation"),
    "n": COUNT,
    "share": Column("Share", "percent", CI),
}
