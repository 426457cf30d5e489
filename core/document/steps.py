"""What a step saves of the work before it, so that undo reaches past a removal after quitting.

Each function takes the `old` work and the `new`, and returns the work that the step leads to.
"""

from msgspec.structs import replace

from .work import Work


def building_step(old: Work, new: Work) -> Work:
    """Finish a step that builds on the pages, after which no earlier removal is saved."""
    return replace(new, before_removal=None) if new.pages != old.pages else new


def removing_step(old: Work, new: Work) -> Work:
    """Finish a step that destroys work. A page that it empties is no longer done."""
    lost = [n for n, page in old.pages.items() if not page.is_blank and page != new.pages.get(n)]
    if not lost:
        return new
    if len(lost) == 1:  # a page that is left blank starts again with the settings that it had
        new = replace(new, settings=old.pages[lost[0]].handed_on)
    # Deletions in a row come back together. Anything else may have made work of its own.
    earlier = old.before_removal
    if not (earlier and earlier.includes(old) and old.includes(new)):
        earlier = replace(old, before_removal=None)
    done = {index: new.pages[index] for index in new.done.intersection(lost)}
    emptied = {n: p for n, p in done.items() if p.solved and not (p.masks or p.suggestions)}
    new = replace(new, before_removal=earlier, done=new.done - emptied.keys())
    return new.with_pages(emptied)
