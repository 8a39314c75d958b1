"""The runtimes that need PyTorch, on tiny networks with random weights. Nothing is downloaded."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from msvsm import ConfigError
from msvsm.detectors.embedding import Embedding
from msvsm.media import Clip
from msvsm.records import Span

PICTURES = np.random.default_rng(0).integers(0, 256, (3, 32, 32, 3), np.uint8)
TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
VISION = TINY | {"image_size": 32, "patch_size": 8}


def extra(name):
    return pytest.importorskip(name, reason=f"needs msvsm's extra {name!r}")


def embedded(folder):
    detector = Embedding(network=str(folder), side=32, mean=(0, 0, 0), std=(1, 1, 1), bfloat16=False, batch=2)
    return detector.describe(Clip("clip", Span(0, 3), np.arange(3.0), list(PICTURES)))["features"]


def assert_embeds_as(folder, forward):
    import torch

    with torch.no_grad():
        expected = torch.nn.functional.normalize(forward(torch.tensor(PICTURES).permute(0, 3, 1, 2) / 255))
    assert_allclose(embedded(folder), expected, atol=2e-3)


def test_a_timm_network_gives_what_its_classifier_reads(tmp_path):
    timm = extra("timm")
    module = timm.create_model("test_resnet").eval()
    timm.models.save_for_hf(module, tmp_path, safe_serialization=True)
    assert_embeds_as(tmp_path, lambda batch: module.forward_head(module.forward_features(batch), pre_logits=True))


def test_a_classifier_without_a_pooler_gives_its_class_token(tmp_path):
    transformers = extra("transformers")
    module = transformers.ViTForImageClassification(transformers.ViTConfig(**VISION)).eval()
    module.save_pretrained(tmp_path)
    assert_embeds_as(tmp_path, lambda batch: module.vit(batch).last_hidden_state[:, 0])


def test_clip_gives_its_projected_image_features(tmp_path):
    transformers = extra("transformers")
    module = transformers.CLIPModel(transformers.CLIPConfig(text_config=TINY, vision_config=VISION)).eval()
    module.save_pretrained(tmp_path)
    assert_embeds_as(tmp_path, lambda batch: module.visual_projection(module.vision_model(batch).pooler_output))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}, "custom code"),
        ({"num_hidden_layers": 2}, "its file lacks the weights"),
    ],
)
def test_a_model_with_its_own_code_or_without_its_weights_is_refused(tmp_path, changes, cause):
    transformers = extra("transformers")
    transformers.ViTModel(transformers.ViTConfig(**VISION)).save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps(json.loads((tmp_path / "config.json").read_text()) | changes))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    with pytest.raises(ConfigError, match=cause):
        embedded(tmp_path)
    assert not (tmp_path / "ran").exists()
