from syncing import settle

from soneca import Memory


def test_reflective_records_never_reach_the_team(team, tmp_path):
    first, second = team.laptop("first", turns=True), team.laptop("second", turns=True)
    record = {"linguagem_usuario": {"metaforas_usadas": ["a quokka on my chest"]}}
    for user in None, "ana":
        with Memory.open(tmp_path / "first", user=user, reflective=True) as own:
            assert own.reflections.add(record, ["saveMemory"])
    first.remember("Deploy on Tuesdays")
    settle(first, second)
    assert "Tuesdays" in team.heard
    assert "quokka" not in team.heard
