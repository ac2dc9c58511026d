# One CI job for each entry: serve, check parity, evaluate briefly, write metrics.json.
# train_smoke also records, trains with lerobot-train and evaluates the result.
benchmarks:
  - name: metaworld
    task: metaworld-push-v3
    episodes: 2
    batch_size: 2
    parity: true
  - name: metaworld_rl
    task: mt1-push-v3
    episodes: 2
    batch_size: 2
    parity: true
  - name: gymnasium
    task: Hopper-v5
    episodes: 2
    batch_size: 2
    parity: true
  - name: aloha
    task: AlohaTransferCube-v0
    parity: true
  - name: libero
    task: libero_spatial
    parity: true
    train_smoke: true
