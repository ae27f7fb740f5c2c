# What `make demo` runs: from nothing to a chair in named parts, in about five minutes on two cores.
variables:
  out: demo
  run: $out/train/segnerf/run/config.yml

stages:
  - name: data
    run: segnerf synth chair --count 300 --level 1 --views 32 --train-views 16 --out $out/data
  - name: train
    run: ns-train segnerf --data $out/data --max-minutes 3.5 --steps-per-eval-image 0
  - name: mesh
    run: ns-export marching-cubes --load-config $run --output-dir $out/mesh
  - name: picture
    run: segnerf predict $out/data/00001 --model $run --out $out/chair.glb
  - name: report
    run: segnerf eval $out/data --model $run --limit 12 --targets 5 --out $out/report
