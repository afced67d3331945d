#!/usr/bin/env bash
# Builds .venv-ros: a real rclpy with the bridge and its messages, for tests. Users have a ROS of their own.
# It needs Python 3.11 on x86-64, cmake and a C++ compiler.
set -euo pipefail
cd "$(dirname "$0")/../.."
env=$PWD/.venv-ros

[[ -x $env/bin/pip ]] || "${PYTHON:-python3}" -m venv "$env"
export PATH=$env/bin:$PATH
pip install --quiet --disable-pip-version-check --requirement clients/ros2/test-requirements.txt

# The wheels name two include folders of the machine that built them.
numpy=$(python -c 'import numpy; print(numpy.get_include())')
python=$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')
find "$env/share" -name '*.cmake' -exec sed --in-place --regexp-extended \
    -e "s|/opt/python/cp[^\";]*/numpy/_core/include|$numpy|g" \
    -e "s|/opt/python/cp[^\";]*/include/python[0-9.]*|$python|g" {} +

CMAKE_PREFIX_PATH=$env colcon --log-base "$env/log" build --merge-install \
    --build-base "$env/build" --install-base "$env" \
    --event-handlers console_direct- \
    --paths clients/ros2/trodden_{msgs,ros} tests/ros2/stand_ins/*_msgs \
    --cmake-args -Wno-dev --no-warn-unused-cli -DBUILD_TESTING=OFF -DPython3_EXECUTABLE="$env/bin/python"
touch "$env/built"
