apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - valkey.yaml
  - worker.yaml
  - api.yaml
images:
  - name: streamfs
    newName: registry.invalid/streamfs # Replace it with where you pushed the image.
    newTag: 0.1.0
