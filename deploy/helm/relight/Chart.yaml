apiVersion: v2
name: relight
description: Submits Spark applications all or nothing, recovers interrupted ones, and records every driver's outcome
type: application
version: 0.1.0
appVersion: 0.1.0
