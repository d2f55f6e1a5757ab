"""The pretrained pairs."""

from functools import partial

from buildworld import Shipped

from ..shipped import ABIG, load_pretrained

ABIG_PLUS = Shipped(
    partial(load_pretrained, "abig-plus"),
    "ABIG with a builder that is inclined to be steerable",
    ids=ABIG.ids,
)
