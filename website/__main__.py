from website import course, front_page, manual, wheels
from website.folders import SITE, WORK, emptied

explorer = [*wheels.pinned("explorer"), wheels.ours()]
kernel = wheels.pinned("kernel")
site = emptied(SITE)
lessons_wheels, bytecode = course.prepared([*explorer, *kernel])
assets = front_page.build(site, explorer, bytecode / "library.zip")
course.build(site / "course", lessons_wheels, bytecode, assets)
manual.build(site / "manual")
wheels.unpacked([*explorer, *kernel, *wheels.pinned("tests")], WORK / "for-tests")
(site / ".nojekyll").touch()  # or GitHub Pages may drop names that start with an underscore
print(f"The site is in {site}.")
