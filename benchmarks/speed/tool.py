"""The one tool that every agent is given."""


def look_up(item: int) -> str:
    """Look up an item in the ledger.

    Args:
        item: The item's number.
    """
    return f"Item {item} weighs 48,213 kg."
