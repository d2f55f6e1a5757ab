"""The pretrained pairs."""

from ..shipped import GUIDED, pretrained

ABIG_PLUS = pretrained("abig-plus", "ABIG with a builder that is inclined to be steerable", ids=GUIDED)
