"""A side-scroller whose zones differ in mechanics as well as looks."""
