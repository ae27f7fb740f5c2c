"""The entry points through which `ns-train` finds each preset."""

from nerfstudio.configs.base_config import LoggingConfig, MachineConfig, ViewerConfig
from nerfstudio.plugins.types import MethodSpecification

from segnerf_ns.fields.presets import presets
from segnerf_ns.fields.runtime import default_device
from segnerf_ns.plugin.datamanager import EpisodeDataManagerConfig
from segnerf_ns.plugin.defaults import LOOPBACK
from segnerf_ns.plugin.model import SegNeRFModelConfig
from segnerf_ns.plugin.pipeline import SegNeRFPipelineConfig
from segnerf_ns.plugin.trainer import SegNeRFTrainerConfig


def specify(name: str) -> MethodSpecification:
    device = default_device()
    preset = presets(device)[name]
    config = SegNeRFTrainerConfig(
        method_name=name,
        max_num_iterations=preset.steps,
        steps_per_save=500,
        steps_per_eval_image=1000,
        training=preset.training,
        pipeline=SegNeRFPipelineConfig(
            datamanager=EpisodeDataManagerConfig(episodes=preset.episodes),
            model=SegNeRFModelConfig(network=preset.network),
        ),
        optimizers={},
        machine=MachineConfig(device_type=device),
        logging=LoggingConfig(profiler="none"),
        viewer=ViewerConfig(websocket_host=LOOPBACK),
        vis="viewer+tensorboard",
    )
    return MethodSpecification(config, preset.description)


segnerf = specify("segnerf")
segnerf_paper = specify("segnerf-paper")
uniseg = specify("uniseg")
pixelnerf = specify("pixelnerf")
