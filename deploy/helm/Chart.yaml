apiVersion: v2
name: ttfleet
description: Measures how long people wait for an LLM, from where they sit
version: 0.1.0
appVersion: 0.1.0
