"""Fit the weights of class words and text words, by logistic regression."""

from collections import Counter, defaultdict

import numpy as np
from scipy import optimize, sparse, special

from nearfar.documents.html.selecting.lexicon import END, PAGE_TYPES

MIN_SITES_FOR_NAME = 6
MIN_SITES_FOR_TEXT = 8
NAME_PENALTY = 6
PAGE_PENALTY = 0.1
TEXT_PENALTY = 8


class LexiconData:
    """The examples as sparse matrices, built once so that each fold only picks its rows."""

    def __init__(self, examples):
        pages = [example.features.words for example in examples]
        names = [[[tag, *words] for tag, words in zip(page.tags, _lists(page.names), strict=True)] for page in pages]
        openings = [_lists(page.openings) for page in pages]
        self.names = _vocabulary(examples, names, MIN_SITES_FOR_NAME)
        self.text = _vocabulary(examples, openings, MIN_SITES_FOR_TEXT)
        self.name_counts = [_counts(word_lists, self.names) for word_lists in names]
        self.text_counts = [_counts(word_lists, self.text) for word_lists in openings]
        self.name_targets = [_name_targets(example) for example in examples]
        self.examples = examples

    def fit(self, chosen):
        """The lexicon's arrays, from the examples with these indexes. A word that none of them has gets no weight."""
        examples = [self.examples[at] for at in chosen]
        pages_of_site = Counter(example.page.site for example in examples)
        page_weights = np.array([pages_of_site[example.page.site] ** -0.7 for example in examples])

        names = sparse.vstack([self.name_counts[at] for at in chosen], format="csr")
        precision, recall, weights = np.concatenate([self.name_targets[at] for at in chosen], axis=1)
        weights = weights * np.repeat(page_weights, [len(example.features.words.tags) for example in examples])
        columns = [_logistic(names, precision, weights, NAME_PENALTY), _logistic(names, recall, weights, NAME_PENALTY)]

        present = sparse.csr_array(np.array([self.name_counts[at].sum(axis=0) > 0 for at in chosen], float))
        present = sparse.diags_array((present.sum(axis=1) + 1) ** -0.5) @ present
        has_kind = np.array([example.page.kind != "strings" for example in examples])
        for kinds in PAGE_TYPES:
            is_kind = np.array([example.page.kind in kinds for example in examples], float)
            columns.append(_logistic(present, is_kind, page_weights * has_kind, PAGE_PENALTY))

        text = sparse.vstack([self.text_counts[at] for at in chosen], format="csr")
        labels = np.concatenate([example.labels for example in examples])
        weights = np.concatenate(
            [
                weight * example.is_known * min(1, 200 / example.is_known.sum()) / _copies(example.features.tree.texts)
                for example, weight in zip(examples, page_weights, strict=True)
            ]
        )
        return {
            "name_words": np.frombuffer("\n".join(self.names).encode(), np.uint8),
            "name_weights": np.array(columns, np.float16).T,
            "text_words": np.frombuffer("\n".join(self.text).encode(), np.uint8),
            "text_weights": (_logistic(text, labels, weights, TEXT_PENALTY) / 1.5).astype(np.float16),
        }


def _lists(words):
    return [line.split() for line in " ".join(words).split(END)[:-1]]


def _vocabulary(examples, pages, min_sites):
    sites = defaultdict(set)
    for example, word_lists in zip(examples, pages, strict=True):
        for word in {word for words in word_lists for word in words}:
            sites[word].add(example.page.site)
    common = sorted(word for word, seen in sites.items() if len(seen) >= min_sites)
    return {word: column for column, word in enumerate(common)}


def _counts(word_lists, vocabulary):
    columns = [[vocabulary[word] for word in words if word in vocabulary] for words in word_lists]
    starts = np.cumsum([0, *map(len, columns)])
    flat = np.array([column for row in columns for column in row], np.int32)
    return sparse.csr_array((np.ones(len(flat)), flat, starts), shape=(len(columns), len(vocabulary)))


def _copies(texts):
    counts = Counter(texts)
    return np.array([counts[text] for text in texts])


def _name_targets(example):
    """For each distinct set of names: how much of its text is content, how much of the content it holds, a weight."""
    page, words = example.features.tree, example.features.words
    content = example.labels * page.size
    owners = np.concatenate((words.box_names, words.block_names))

    def by_names(values):
        running = np.concatenate(([0], values.cumsum()))
        return np.bincount(owners, np.concatenate((running[page.box_end] - running[page.box_start], values)))

    known, held = by_names(page.size * example.is_known), by_names(content)
    weights = np.sqrt(np.minimum(known / 400, 1)) * min(1, 150 / len(known))
    is_wrapper = by_names(page.size) > 0.9 * page.size.sum()
    precision = np.where(is_wrapper, 0.5, held / np.maximum(known, 1))
    return np.array([precision, np.minimum(held / (content.sum() + 1), 1), weights])


def _logistic(matrix, targets, weights, penalty):
    """The weights of an L2-penalised fit. The intercept is left out, since the trees don't need it."""
    transposed = matrix.T.tocsr()
    scale = (transposed.power(2) @ weights / 5 + penalty) ** -0.5  # Evens out the curvature, for fewer steps.
    total = weights.sum() ** -0.5

    def loss(point):
        coefficients = point[:-1] * scale
        scores = matrix @ coefficients + point[-1] * total
        errors = weights * (special.expit(scores) - targets)
        value = (weights * (np.logaddexp(0, scores) - targets * scores)).sum() + penalty * (coefficients**2).sum() / 2
        return value, np.append((transposed @ errors + penalty * coefficients) * scale, errors.sum() * total)

    start = np.zeros(matrix.shape[1] + 1)
    return optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 30}).x[:-1] * scale
