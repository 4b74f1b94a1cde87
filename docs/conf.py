"""The course site. Its source folder is the repository, so links work there and on the site."""

project = html_title = "Evaluating AI agents"
author = "the evidencedesk contributors"
extensions = ["myst_nb"]

root_doc = "index"
include_patterns = ["index.md", "docs/*.md", "notebooks/*.ipynb"]
myst_heading_anchors = 3
nb_execution_mode = "off"  # The committed outputs are the ones that nbval has checked.

html_theme = "sphinx_book_theme"
html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_theme_options = {
    "home_page_in_toc": True,
    "navbar_persistent": [],  # The sidebar has a search box already.
    "use_fullscreen_button": False,
}
