"""The pages, by name. The first is the front page."""

from phasescope_app.pages.deep import DEEP
from phasescope_app.pages.shallow import SHALLOW

PAGES = {page.name: page for page in (SHALLOW, DEEP)}
