FROM gcr.io/oss-fuzz-base/base-builder:ubuntu-24-04

# The first two lines are the libraries. The third has the tools that make seeds.
RUN apt-get update && apt-get install -y --no-install-recommends \
    libdeflate-dev libelf-dev libfmt-dev libiberty-dev liblzma-dev libminizip-dev libzstd-dev \
    libdw-dev libprotozero-dev libxxhash-dev llvm-19-dev rapidjson-dev zlib1g-dev \
    dwz g++ lld llvm xz-utils zip zstd

# For OSS-Fuzz, clone the repository here instead.
COPY . $SRC/sanesym

WORKDIR $SRC/sanesym
RUN cp .clusterfuzzlite/build.sh $SRC/
