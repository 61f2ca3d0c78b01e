"""Tiny random models in the transformers format, made offline."""

import json
import string
from pathlib import Path

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from kbert_core.vocab.pretrained import bert_backend

WORDS = """
the The of and is are in with no No not a an to for at on was there There What what which does do how
patient show shows kind grade mild Mild moderate severe minimal absent present kidney biopsy rejection
acute chronic cell cells left right percent tumor seen evidence significant inter anti
body tub at per fi
"""
ENDINGS = "st iti al ular ro sis phy body ed ing tion er in"
POSITIONS = 128


def make_tiny_tokenizer(folder, family="bert"):
    """Write the tokenizer alone, which needs neither torch nor transformers. Returns its backend."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    backend = _wordpiece() if family in ("bert", "distilbert") else _byte_level(family)
    backend.save(str(folder / "tokenizer.json"))
    config = {"do_lower_case": False, "model_max_length": POSITIONS}
    if family == "modernbert":
        roles = {f"{role}_token": f"[{role.upper()}]" for role in ("pad", "unk", "cls", "sep", "mask")}
        config |= {"tokenizer_class": "PreTrainedTokenizerFast", **roles}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return backend


def make_tiny_model(folder, family="bert", head=None):
    """Write a 2-layer model with its tokenizer, and return the folder. `head` is None, "mlm" or "qa"."""
    import torch
    import transformers

    backend = make_tiny_tokenizer(folder, family)
    config = transformers.AutoConfig.for_model(
        family, vocab_size=backend.get_vocab_size(), **_shape(family, backend)
    )
    auto = {None: "AutoModel", "mlm": "AutoModelForMaskedLM", "qa": "AutoModelForQuestionAnswering"}[head]
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        getattr(transformers, auto).from_config(config).save_pretrained(folder)
    return Path(folder)


def _shape(family, backend):
    shape = {"max_position_embeddings": POSITIONS}
    if family == "distilbert":
        return shape | {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 64}
    shape |= {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    if family == "roberta":
        shape |= {"max_position_embeddings": POSITIONS + 2, "type_vocab_size": 1}
    if family == "modernbert":
        roles = {"pad": "[PAD]", "cls": "[CLS]", "bos": "[CLS]", "sep": "[SEP]", "eos": "[SEP]"}
        shape |= {f"{role}_token_id": backend.token_to_id(token) for role, token in roles.items()}
    return shape


def _wordpiece():
    characters = string.digits + string.ascii_letters + string.punctuation
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters, *WORDS.split()]
    pieces += [f"##{ending}" for ending in (*characters, *ENDINGS.split())]
    return bert_backend({piece: index for index, piece in enumerate(dict.fromkeys(pieces))})


def _byte_level(family):
    roberta = family == "roberta"
    special = "<s> <pad> </s> <unk> <mask>" if roberta else "[CLS] [PAD] [SEP] [UNK] [MASK]"
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=420,
        special_tokens=special.split(),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator([" ".join(WORDS.split())], trainer)
    if roberta:
        backend.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    else:
        backend.post_processor = processors.TemplateProcessing(
            single="[CLS] $A [SEP]",
            pair="[CLS] $A [SEP] $B [SEP]",
            special_tokens=[("[CLS]", 0), ("[SEP]", 2)],
        )
    return backend
