import pytest
from catalogs import team_in


@pytest.fixture
def team(tmp_path):
    with team_in(tmp_path) as team:
        yield team
