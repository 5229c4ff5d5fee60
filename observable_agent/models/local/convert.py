"""From a publisher's safetensors to one GGUF file at Q4_0, a tensor at a time."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

Config = dict[str, Any]

FAMILIES = {
    "llama": (gguf.MODEL_ARCH.LLAMA, "smollm"),
    "smollm3": (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
    "granite": (gguf.MODEL_ARCH.GRANITE, "refact"),
}
"""For each model_type, llama.cpp's architecture and its name for the way that text is split before tokenising."""


def convertible(source: Path) -> bool:
    """From the small files alone. A model that only resembles these families would convert, and then talk nonsense."""
    try:
        config = json.loads((source / "config.json").read_bytes())
        splitting = json.dumps(json.loads((source / "tokenizer.json").read_bytes())["pre_tokenizer"])
    except FileNotFoundError:
        return False
    family = config.get("model_type")
    plain = not any(config.get(option) for option in ("rope_scaling", "attention_bias", "quantization_config"))
    return family in FAMILIES and plain and (family == "smollm3" or '"Digits"' in splitting)


def convert(source: Path, target: Path, report: Callable[[float], None]) -> None:
    config = json.loads((source / "config.json").read_bytes())
    architecture, splitter = FAMILIES[config["model_type"]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _add_shape(writer, config)
    _add_vocabulary(writer, source, config["vocab_size"], splitter)

    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    tensors = {
        names.get_name(name, try_suffixes=(".weight",)) or name: tensor
        for file in sorted(source.glob("*.safetensors"))
        for name, tensor in SafetensorsLocal(file).tensors.items()
    }
    for name, tensor in tensors.items():
        kind = _kind(name, tensor)
        shape = gguf.quant_shape_to_byte_shape(tensor.shape, kind)
        writer.add_tensor_info(name, shape, np.dtype(np.uint8), int(np.prod(shape)), kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for done, (name, tensor) in enumerate(tensors.items()):
        report(done / len(tensors))
        writer.write_tensor_data(gguf.quantize(_weights(name, tensor, config), _kind(name, tensor)))
    writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _add_vocabulary(writer: gguf.GGUFWriter, source: Path, size: int, splitter: str) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    tokens = [f"[PAD{number}]" for number in range(size)]
    types = [gguf.TokenType.UNUSED] * size
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number], types[number] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        types[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitter)
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer, quiet=True)


def _kind(name: str, tensor: LocalTensor) -> Kind:
    if len(tensor.shape) == 1:
        return Kind.F32
    # Every token is chosen through these, so four bits cost more accuracy here than anywhere else.
    return Kind.Q8_0 if name in ("token_embd.weight", "output.weight") else Kind.Q4_0


def _weights(name: str, tensor: LocalTensor, config: Config) -> NDArray[np.float32]:
    weights = gguf.dequantize(np.asarray(tensor.mmap_bytes()).reshape(*tensor.shape[:-1], -1), Kind[tensor.dtype])
    if name.endswith(("attn_q.weight", "attn_k.weight")):
        # transformers rotates the two halves of a head against each other; llama.cpp rotates neighbours.
        heads = config["num_attention_heads" if "attn_q" in name else "num_key_value_heads"]
        return weights.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
    return weights
