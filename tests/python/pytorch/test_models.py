"""Whole models, unchanged. With PRETRAINED set, they have their published weights."""

import contextlib
import copy
import os

import pytest
import torch
from torch.testing import assert_close

import lanewise as lw

from support import counting

PRETRAINED = "PRETRAINED" in os.environ
pytestmark = [
    pytest.mark.filterwarnings("ignore"),
    pytest.mark.parametrize("way", ["enable", "backend"]),
]


@pytest.fixture(scope="module")
def gpt2():
    import transformers  # Which takes seconds, that only one worker has to spend.

    torch.manual_seed(0)
    if PRETRAINED:
        name = "distilbert/distilgpt2"
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        prompt = tokenizer("The fastest way to add two arrays is", return_tensors="pt").input_ids
        return transformers.GPT2LMHeadModel.from_pretrained(name), prompt
    config = transformers.GPT2Config(
        vocab_size=99, n_embd=32, n_layer=1, n_head=2, initializer_range=0.3
    )
    return transformers.GPT2LMHeadModel(config), torch.randint(99, (1, 8))


@pytest.fixture(scope="module")
def resnet():
    import transformers

    torch.manual_seed(0)
    kind = transformers.ResNetForImageClassification
    small = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 1])
    model = kind.from_pretrained("microsoft/resnet-50") if PRETRAINED else kind(small)
    images = torch.randn(4, 3, 64, 64)
    return [x.to(memory_format=torch.channels_last) for x in (model, images)]


def assert_same_job(way, job, model, **tolerances):
    expected, ours = job(copy.deepcopy(model)), copy.deepcopy(model)
    torch.compiler.reset()
    if way == "backend":
        ours.forward = torch.compile(ours.forward, backend="lanewise")
    scope = lw.use(fallback="never") if way == "enable" else contextlib.nullcontext()
    with scope, counting() as moved:
        result = job(ours)
    assert_close(result, expected, **tolerances)
    assert moved["launches"] > 10
    return expected


def losses(model, optimiser, **batch):
    torch.manual_seed(1)
    found = []
    for _ in range(3):
        optimiser.zero_grad()
        loss = model(**batch).loss
        loss.backward()
        optimiser.step()
        found.append(loss.item())
    return found


def test_gpt2_generates_the_same_greedy_text(way, gpt2):
    model, prompt = gpt2
    options = {"max_new_tokens": 30 if PRETRAINED else 8, "do_sample": False, "pad_token_id": 0}
    text = assert_same_job(way, lambda model: model.generate(prompt, **options), model.eval())
    assert len(text[0, prompt.shape[1] :].unique()) > 1


def test_gpt2_trains_to_the_same_loss(way, gpt2):
    model, prompt = gpt2

    def train(model):
        optimiser = torch.optim.AdamW(model.parameters(), 1e-4, foreach=True)
        return losses(model, optimiser, input_ids=prompt, labels=prompt)

    assert_same_job(way, train, model.train(), rtol=1e-4, atol=1e-4)


def test_a_resnet_in_channels_last_predicts_and_trains_the_same(way, resnet):
    model, images = resnet

    def job(model):
        with torch.no_grad():
            features = model.eval()(images, output_hidden_states=True)
        last = features.hidden_states[-1]
        optimiser = torch.optim.SGD(model.parameters(), 1e-4, foreach=True)
        batch = {"pixel_values": images, "labels": torch.tensor([0, 1, 1, 0])}
        return features.logits, last.stride(), losses(model.train(), optimiser, **batch)

    assert_same_job(way, job, model, rtol=1e-3, atol=1e-4)
