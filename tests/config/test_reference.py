from pathlib import Path

from edge.config.reference import reference


def test_the_reference_is_current_and_explains_every_setting():
    page = Path(__file__).parents[2] / "docs" / "configuration.md"
    assert page.read_text(encoding="utf-8") == reference()
    assert not [row for row in reference().splitlines() if row.endswith("|  |")]
