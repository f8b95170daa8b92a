import pytest

from tests.recorder.redaction.corpus import samples


@pytest.mark.parametrize("name", ["corpus-1.txt", "corpus-2.txt"])
def test_no_secret_of_a_real_api_stays_and_no_ordinary_value_goes(name):
    drawn = [sample for seed in range(5) for sample in samples(name, seed)]
    mistakes = [(sample.service, *sample.mistakes()) for sample in drawn]
    assert [each for each in mistakes if any(each[1:])] == []
