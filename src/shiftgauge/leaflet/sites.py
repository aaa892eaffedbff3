"""Adding labelled rows from another site or period to a leaflet."""

from collections.abc import Sequence

from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.tasks.assessment import Assessment
from shiftgauge.tasks.labelled import FEWEST_ROWS


def with_site(
    contents: LeafletContents, name: str, site: Assessment, notices: Sequence[Notice]
) -> LeafletContents:
    """The site comes last, since a monitor knows its leaflet by what comes before."""
    taken = [test.name for test in contents.tests if test.kind == "site"]
    if not isinstance(name, str) or not name.strip() or name in taken:
        have = f" The leaflet has {listed(taken)}." if taken else ""
        raise InputError(f"Expected a new name for the site, got {name!r}.{have}")
    if len(site.labelled.rows) < FEWEST_ROWS:
        raise InputError(
            f"The site {name!r} needs at least {FEWEST_ROWS} labels, got {len(site.labelled.rows)}."
        )
    warnings = (*contents.warnings, *at_site(name, notices))
    return contents.model_copy(update={"tests": (*contents.tests, site.as_site(name)), "warnings": warnings})


def at_site(name: str, notices: Sequence[Notice]) -> list[Notice]:
    return [Notice(notice.code, f"At the site {name!r}: {notice.message}") for notice in notices]
