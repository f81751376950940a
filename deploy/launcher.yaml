# A Ray cluster on AWS with spot workers. Put the wheel of influence-sweep, the config and its data
# in ./study. Then, from a Python 3.11 that has influence-sweep and the image's version of Ray:
#   pip list --format=freeze --exclude influence-sweep > study/versions.txt
#   ray up launcher.yaml
#   ray exec launcher.yaml --tmux 'cd study && sweep run study.toml --address auto --out s3://my-bucket/study'
#   ray down launcher.yaml
cluster_name: sweep
max_workers: 16
idle_timeout_minutes: 5

provider:
  type: aws
  region: eu-west-1
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: rayproject/ray:2.61.0-py311-cpu
  container_name: sweep

head_node_type: head
available_node_types:
  head:
    resources: { CPU: 0 }  # The head is for the driver.
    node_config:
      InstanceType: m7a.xlarge
  worker:
    min_workers: 1
    max_workers: 16
    resources: {}
    node_config:
      InstanceType: c7a.8xlarge
      InstanceMarketOptions: { MarketType: spot }

file_mounts:
  ~/study: ./study

setup_commands:
  # Pinned, because the driver refuses a node that starts later and gets newer libraries.
  - pip install --constraint ~/study/versions.txt ~/study/influence_sweep-*.whl
