"""Whole models: examples/llama, and transformers with our attention."""

import json
import os
import subprocess

import numpy as np
import pytest
from support import ROOT

import warptune as wt

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore:.*is held back")

from int4_checkpoints import int4_checkpoint  # noqa: E402

from warptune.transformers import use_attention  # noqa: E402

SIZES = {
    "vocab_size": 200,
    "hidden_size": 128,
    "intermediate_size": 192,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "initializer_range": 0.1,
}


def random_model(config):
    return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()


def assert_within_bf16s_error(logits, model, tokens, unrounded=None):
    """Ours may be twice as far from the logits in float32 as those of transformers in bf16 are."""
    with torch.no_grad():
        theirs = model(tokens).logits[0, -1].float()
        model.float().load_state_dict(unrounded or {}, strict=False)
        exact = model(tokens).logits[0, -1]
    # A shift of all logits changes no probability, and is most of either's error on real weights.
    logits, theirs, exact = (each - each.mean() for each in (logits, theirs, exact))
    assert (logits - exact).norm() <= 2 * (theirs - exact).norm() < 0.2 * exact.norm()


def build(folder, *options):
    for command in (
        ["-S", ROOT / "examples/llama", "-B", folder, f"-DCMAKE_PREFIX_PATH={wt.prefix()}", *options],
        ["--build", folder],
    ):
        done = subprocess.run(["cmake", *command], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    return folder / "llama"


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return build(tmp_path_factory.mktemp("llama"))


def generate(program, folder, device, prompt, *flags, **variables):
    """The whole sequence, and the logits for the token after it."""
    flags = ("--device", device, "--context", "96", "--save-logits", program.parent / "logits.npy", *flags)
    command = [program, folder, "--prompt", " ".join(map(str, prompt)), *flags]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    return [*prompt, *map(int, done.stdout.split())], torch.tensor(np.load(program.parent / "logits.npy"))


def test_the_example_runs_a_sharded_llama_3_from_its_bundle(seeded, llama, tmp_path):
    rope = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "low_freq_factor": 1.0}
    rope |= {"high_freq_factor": 4.0, "original_max_position_embeddings": 32}
    model = random_model(transformers.LlamaConfig(**SIZES, rope_parameters=rope))
    model.save_pretrained(tmp_path / "model", max_shard_size="200KB")
    generate(llama, tmp_path / "model", seeded, [1, 2], "--new", "1", "--save-bundle", tmp_path / "llama.wtb")
    bundled = build(tmp_path / "build", f"-DBUNDLE={tmp_path}/llama.wtb")
    bare = {"CUDA_HOME": "/nonexistent", "WARPTUNE_CACHE": str(tmp_path / "cache")}
    prompt = torch.randint(200, (67,)).tolist()
    tokens, logits = generate(bundled, tmp_path / "model", seeded, prompt, "--new", "3", **bare)
    assert len(tokens) == 70
    assert_within_bf16s_error(logits, model, torch.tensor([tokens]))

    for flags, problem in {
        ("--prompt", "200"): "token that the model lacks",
        ("--new", "9999"): "must fit",
    }.items():
        done = subprocess.run(
            [bundled, tmp_path / "model", "--device", seeded, *flags], capture_output=True, text=True
        )
        assert done.returncode == 1 and problem in done.stderr


@pytest.mark.parametrize("method", ["gptq", "awq"])
def test_the_example_takes_4_bit_weights(seeded, llama, tmp_path, method):
    from safetensors.torch import save_file

    model, tensors, unrounded = random_model(transformers.LlamaConfig(**SIZES)), {}, {}
    for name, values in model.state_dict().items():
        if "_proj" not in name:
            tensors[name] = values.half()
            continue
        given, weights = int4_checkpoint(method, [], *values.shape, 64, True, largest_scale=1 / 32)
        values.copy_(weights)
        unrounded[name] = weights
        for part, each in zip(("qweight", "scales", "qzeros"), given, strict=True):
            tensors[name.removesuffix("weight") + part] = each
    save_file(tensors, tmp_path / "model.safetensors")
    quantization = {"quant_method": method, "bits": 4, "group_size": 64}
    config = model.config.to_dict() | {"quantization_config": quantization}
    (tmp_path / "config.json").write_text(json.dumps(config))
    tokens, logits = generate(llama, tmp_path, seeded, [5, 17, 3], "--new", "1")
    assert_within_bf16s_error(logits, model, torch.tensor([tokens]), unrounded)


@pytest.mark.skipif(
    "WARPTUNE_TEST_REAL_MODEL" not in os.environ, reason="it downloads 270 MB, and takes minutes"
)
def test_the_example_matches_transformers_on_real_weights(llama):
    from huggingface_hub import snapshot_download

    folder = snapshot_download(
        "HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "model.safetensors"]
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokens, logits = generate(
        llama, folder, "cpu", tokenizer("The capital of France is").input_ids, "--new", "1"
    )
    assert tokenizer.decode(tokens[-1]) == " Paris"
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.bfloat16)
    assert_within_bf16s_error(logits, model, torch.tensor([tokens]))


@pytest.mark.parametrize(("cache", "padding"), [("dynamic", 0), ("static", 0), ("static", 3)])
def test_transformers_generates_with_our_attention(seeded, cache, padding):
    # Gemma 2 has a window in every other layer, and a cap.
    config = transformers.Gemma2Config(
        **SIZES, sliding_window=12, attn_logit_softcapping=2.0, query_pre_attn_scalar=8
    )
    model, prompt, mask = (
        random_model(config),
        torch.randint(3, 200, (2, 10)),
        torch.ones(2, 10, dtype=torch.long),
    )
    mask[1, :padding] = 0
    made = use_attention(model).generate(
        prompt,
        attention_mask=mask,
        min_new_tokens=5,
        max_new_tokens=5,
        cache_implementation=cache,
        disable_compile=True,
        output_logits=True,
        return_dict_in_generate=True,
    )
    assert any(
        entry.kernel == "attention_varlen" for each in wt.shipped_in_use() for entry in each.table().entries()
    )
    model.set_attn_implementation("eager")
    assert_within_bf16s_error(made.logits[-1][1], model, made.sequences[1:, padding:-1])
