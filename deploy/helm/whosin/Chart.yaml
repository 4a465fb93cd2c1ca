apiVersion: v2
name: whosin
description: Tells who is in each photo, from faces, clothes, time, place and company.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0" # for the `sleep` hook
