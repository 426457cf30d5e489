"""The sources of predicted links, behind one contract."""
