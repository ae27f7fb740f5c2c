"""`ns-train pcff`: one scene."""
