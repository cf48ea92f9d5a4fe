# A tag vX.Y.Z publishes the image, the chart, the wheel and the collection, all at X.Y.Z.
# CONTRIBUTING.md lists the variables and the secrets that it reads.
name: Release
on:
  push:
    tags: ["v*"]
permissions: {}

jobs:
  test:
    uses: ./.github/workflows/test.yml
    permissions:
      contents: read

  publish:
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      REGISTRY: ${{ vars.REGISTRY }}
      LICENSE: ${{ vars.LICENSE }}
      REPOSITORY: ${{ vars.REPOSITORY || format('{0}/{1}', github.server_url, github.repository) }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Name the release
        run: |
          : "${REGISTRY:?set the repository variable REGISTRY to HOST/PATH}"
          : "${LICENSE:?set the repository variable LICENSE to an SPDX identifier}"
          echo "VERSION=${GITHUB_REF_NAME#v}" >>"$GITHUB_ENV"
          echo "IMAGE=$REGISTRY/shellac" >>"$GITHUB_ENV"
      - name: Build the wheel, the collection and the chart
        run: |
          make setup-cluster
          .ci/release "$VERSION"
      - name: Log in to the registry
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - name: Build and push the image
        run: docker buildx build --file Containerfile --platform linux/amd64,linux/arm64 --tag "$IMAGE:$VERSION" --push .
      - name: Push the chart
        run: .venv/bin/helm push "dist/shellac-$VERSION.tgz" "oci://$REGISTRY/charts"
      - name: Attach the files to the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
