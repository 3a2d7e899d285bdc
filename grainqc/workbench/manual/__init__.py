"""The manual inside the product: the files of `docs/` as pages, and each page's link to its section."""
