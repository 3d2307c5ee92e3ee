"""Choose the pieces that are a page's main content."""

from nearfar.pages.html.flow import Flow


def select_main_content(flow: Flow) -> list[int]:
    mains = [box for box in flow.boxes if box.tag == "main" or "role-main" in box.names]
    region = max(mains or flow.boxes[:1], key=lambda box: box.end - box.start)
    kept = set(range(region.start, region.end))
    for box in flow.boxes:
        if box.tag == "nav" or "role-navigation" in box.names or (box.tag in ("header", "footer") and not mains):
            kept.difference_update(range(box.start, box.end))
    return sorted(kept) or list(range(len(flow.pieces)))
