import numpy as np

from edge.dsp.modal import CORRELATION, KURTOSIS, MEASURES, least_envelope_entropy
from edge.train.vmd_chain import MOST_SIGNALS, choose_columns, examples, search_vmd


def test_each_class_names_its_modes_and_each_mode_gets_its_best_scale():
    labels = np.repeat([0, 1], 20)
    measures = np.random.default_rng(0).random((40, 8, len(MEASURES)))
    measures[20:, [1, 4, 6], KURTOSIS] += 5
    measures[:20, [0, 1, 2], CORRELATION] += 5  # this class's kurtosis follows no rule
    measures[20:, 5, CORRELATION] += 9
    for mode in range(8):
        measures[20:, mode, mode + 3] += 3
    chosen = [divmod(column, len(MEASURES)) for column in choose_columns(measures.reshape(40, -1), labels)]
    assert chosen == [(mode, mode + 3) for mode in (0, 1, 2, 4, 6)]


def test_examples_come_from_every_class_and_are_bounded():
    labels = np.repeat([0, 1, 2], 5)
    assert sorted(examples(labels[:, None, None] * np.ones((15, 2, 8)), labels, 0)[:, 0]) == [
        0,
        0,
        1,
        1,
        2,
        2,
    ]
    assert len(examples(np.ones((15, 32, 8)), labels, 0)) == MOST_SIGNALS


def test_the_search_lowers_envelope_entropy_within_the_papers_bounds():
    time = np.arange(512)
    signal = np.exp(-(time % 100) / 8) * np.sin(1.9 * time) + np.sin(0.2 * time) + np.sin(1.3 * time)
    search = search_vmd(signal[None], population=6, iterations=4)
    modes, alpha = search.position
    assert modes in range(3, 11) and 300 <= alpha <= 3000
    assert search.cost == least_envelope_entropy(signal, int(modes), alpha)
    assert search.cost < least_envelope_entropy(signal, 8, 2000)
