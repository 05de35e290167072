"""Downloads a Llama model with a BPE vocabulary from Hugging Face, and writes it as GGUF for llama.cpp.

Usage: to_gguf.py MODEL OUT.gguf
"""

import json
import sys
from pathlib import Path

import gguf
import numpy
from huggingface_hub import snapshot_download

QUANTS = gguf.GGMLQuantizationType


def add_shape(out, config):
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_vocabulary(out, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    ids = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    tokens = sorted(ids, key=ids.get)
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    out.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(out)


def add_weights(out, folder, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with gguf.utility.SafetensorsLocal(folder / "model.safetensors") as tensors:
        for name, tensor in tensors.items():
            assert tensor.dtype == "BF16", f"{name} is {tensor.dtype}"
            weights = gguf.dequantize(numpy.asarray(tensor.mmap_bytes()), QUANTS.BF16).reshape(tensor.shape)
            if count := heads.get(name.split(".")[-2]):
                # transformers rotates the two halves of a head, and llama.cpp its neighbouring pairs.
                weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
            kind = QUANTS.Q8_0 if weights.ndim == 2 else QUANTS.F32
            out.add_tensor(names.get_name(name, try_suffixes=(".weight",)), gguf.quantize(weights, kind), raw_dtype=kind)


def main(model, path):
    folder = Path(snapshot_download(model, allow_patterns=["*.json", "model.safetensors"]))
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    out = gguf.GGUFWriter(path, "llama")
    out.add_name(model)
    add_shape(out, config)
    add_vocabulary(out, folder)
    add_weights(out, folder, config)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
