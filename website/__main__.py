from website import course, front_page, manual, wheels
from website.folders import SITE, WORK, emptied

explorer = [*wheels.pinned("explorer"), wheels.ours()]
kernel = wheels.pinned("kernel")
site = emptied(SITE)
front_page.build(site, explorer)
course.build(site / "course", [*explorer, *kernel])
manual.build(site / "manual")
wheels.unpacked([*explorer, *kernel, *wheels.pinned("tests")], WORK / "for-tests")
(site / ".nojekyll").touch()  # or GitHub Pages may drop names that start with an underscore
print(f"The site is in {site}.")
