!!python/object:segnerf_ns.plugin.trainer.SegNeRFTrainerConfig
_target: !!python/name:segnerf_ns.plugin.trainer.SegNeRFTrainer ''
data: &id001 !!python/object/apply:pathlib.PosixPath
- /
- gone
- project
- chairs
experiment_name: chairs
gradient_accumulation_steps: {}
load_checkpoint: null
load_config: null
load_dir: null
load_scheduler: true
load_step: null
log_gradients: false
logging: !!python/object:nerfstudio.configs.base_config.LoggingConfig
  local_writer: !!python/object:nerfstudio.configs.base_config.LocalWriterConfig
    _target: !!python/name:nerfstudio.utils.writer.LocalWriter ''
    enable: true
    max_log_size: 10
    stats_to_track: !!python/tuple
    - !!python/object/apply:nerfstudio.utils.writer.EventName
      - Train Iter (time)
    - !!python/object/apply:nerfstudio.utils.writer.EventName
      - Train Rays / Sec
    - !!python/object/apply:nerfstudio.utils.writer.EventName
      - Test PSNR
    - !!python/object/apply:nerfstudio.utils.writer.EventName
      - Vis Rays / Sec
    - !!python/object/apply:nerfstudio.utils.writer.EventName
      - Test Rays / Sec
    - !!python/object/apply:nerfstudio.utils.writer.EventName
      - ETA (time)
  max_buffer_size: 20
  profiler: none
  relative_log_dir: !!python/object/apply:pathlib.PosixPath []
  steps_per_log: 10
machine: !!python/object:nerfstudio.configs.base_config.MachineConfig
  device_type: cpu
  dist_url: auto
  machine_rank: 0
  num_devices: 1
  num_machines: 1
  seed: 42
max_minutes: null
max_num_iterations: 300
method_name: segnerf
mixed_precision: false
optimizers: {}
output_dir: !!python/object/apply:pathlib.PosixPath
- /
- gone
- project
- outputs
pipeline: !!python/object:segnerf_ns.plugin.pipeline.SegNeRFPipelineConfig
  _target: !!python/name:segnerf_ns.plugin.pipeline.SegNeRFPipeline ''
  datamanager: !!python/object:segnerf_ns.plugin.datamanager.EpisodeDataManagerConfig
    _target: !!python/name:segnerf_ns.plugin.datamanager.EpisodeDataManager ''
    camera_optimizer: null
    camera_res_scale_factor: 1.0
    collate_fn: !!python/name:nerfstudio.data.utils.nerfstudio_collate.nerfstudio_collate ''
    data: *id001
    dataparser: !!python/object:segnerf_ns.plugin.dataparser.ObjectsDataParserConfig
      _target: !!python/name:segnerf_ns.plugin.dataparser.ObjectsDataParser ''
      data: *id001
      object: null
      views: !!python/tuple []
    episodes: !!python/object:segnerf_ns.data.episodes.EpisodeConfig
      box_steps: null
      in_box: 0.5
      objects: 1
      on_parts: 0.4
      rays: 256
      source_counts: !!python/tuple
      - 1
      - 1
      - 1
      - 2
      - 3
      - 4
      target_views: 2
    eval_image_indices: !!python/tuple
    - 0
    eval_num_images_to_sample_from: -1
    eval_num_rays_per_batch: 1024
    eval_num_times_to_repeat_images: -1
    images_on_gpu: false
    masks_on_gpu: false
    patch_size: 1
    pixel_sampler: !!python/object:nerfstudio.data.pixel_samplers.PixelSamplerConfig
      _target: !!python/name:nerfstudio.data.pixel_samplers.PixelSampler ''
      fisheye_crop_radius: null
      ignore_mask: false
      is_equirectangular: false
      keep_full_image: false
      max_num_iterations: 100
      num_rays_per_batch: 4096
      rejection_sample_mask: true
    train_num_images_to_sample_from: -1
    train_num_rays_per_batch: 1024
    train_num_times_to_repeat_images: -1
    workers: null
  model: !!python/object:segnerf_ns.plugin.model.SegNeRFModelConfig
    _target: !!python/name:segnerf_ns.plugin.model.SegNeRFModel ''
    collider_params:
      far_plane: 6.0
      near_plane: 2.0
    enable_collider: false
    eval_num_rays_per_chunk: 4096
    loss_coefficients:
      rgb_loss_coarse: 1.0
      rgb_loss_fine: 1.0
    network: !!python/object:segnerf_ns.fields.fast.config.FastConfig
      encoder_blocks: !!python/tuple
      - 1
      - 1
      - 1
      frame_jitter: 0.25
      image_size: 32
      instance_channels: 8
      photo_noise: 0.0
      pixel_channels: 8
      samples: 6
      volume_channels: !!python/tuple
      - 8
      - 8
      - 8
      volume_size: 16
      width: 16
    pretrained: false
    prompt: null
    start_from: null
project_name: nerfstudio-project
prompt: null
relative_model_dir: !!python/object/apply:pathlib.PosixPath
- nerfstudio_models
save_only_latest_checkpoint: true
start_paused: false
steps_per_eval_all_images: 25000
steps_per_eval_batch: 500
steps_per_eval_image: 0
steps_per_save: 500
timestamp: run
training: !!python/object:segnerf_ns.fields.training.TrainingConfig
  cool_down: 0.7
  lr: 0.002
  optimizer: muon
  rays_per_pass: null
  warm_up: 0.02
  weight_decay: 0.05
use_grad_scaler: false
viewer: !!python/object:nerfstudio.configs.base_config.ViewerConfig
  camera_frustum_scale: 0.1
  default_composite_depth: true
  image_format: jpeg
  jpeg_quality: 75
  make_share_url: false
  max_num_display_images: 512
  num_rays_per_chunk: 32768
  quit_on_train_completion: false
  relative_log_filename: viewer_log_filename.txt
  websocket_host: 127.0.0.1
  websocket_port: null
  websocket_port_default: 7007
vis: tensorboard
