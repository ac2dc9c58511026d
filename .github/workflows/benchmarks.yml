name: Benchmarks

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  matrix:
    runs-on: ubuntu-latest
    outputs:
      matrix: ${{ steps.matrix.outputs.matrix }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - name: Build and pack
        run: |
          npm ci --ignore-scripts
          npm run setup
          tar -cf built.tar assets dist prebuilds
      - uses: actions/upload-artifact@v4
        with:
          name: built
          path: built.tar
          retention-days: 1
      - id: matrix
        run: |
          matrix=$(node dist/cli/mjgym.js benchmark matrix)
          echo "matrix=$matrix" >> "$GITHUB_OUTPUT"

  benchmark:
    name: ${{ matrix.name }}
    needs: matrix
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.matrix.outputs.matrix) }}
    # An entry with `gpu: true` runs on the label in the repository variable GPU_RUNNER.
    runs-on: ${{ matrix.gpu && (vars.GPU_RUNNER || 'gpu') || 'ubuntu-latest' }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - uses: actions/download-artifact@v4
        with:
          name: built
      - if: matrix.train_smoke
        uses: actions/setup-python@v5
        with:
          python-version: '3.12'
      - if: matrix.train_smoke
        name: Install LeRobot and ffmpeg
        run: |
          sudo apt-get update && sudo apt-get install -y ffmpeg
          pip install 'lerobot[training]==0.7.1' ./python
      - name: Serve, check parity and evaluate
        env:
          NAME: ${{ matrix.name }}
        run: |
          npm ci --ignore-scripts --omit=dev
          tar -xf built.tar
          node dist/cli/mjgym.js benchmark run --name="$NAME"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: benchmark-${{ matrix.name }}
          path: outputs/benchmarks/${{ matrix.name }}
