---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: websites.webhosting.timebertt.dev
spec:
  group: webhosting.timebertt.dev
  scope: Namespaced
  names: {kind: Website, listKind: WebsiteList, plural: websites, singular: website}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Theme, type: string, jsonPath: .spec.theme}
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Message, type: string, jsonPath: .status.message}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A page that shows its own name, served by nginx.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: self.metadata.name.matches('^[a-z][-a-z0-9]{0,39}$')
              message: >-
                metadata.name also names Services, so it must start with a letter and have at most 40 letters, digits
                and hyphens
          properties:
            metadata:
              type: object
            spec:
              type: object
              required: [theme]
              properties:
                theme:
                  description: The name of a Theme.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                replicas: {type: integer, minimum: 0, maximum: 100, default: 1, description: The number of nginx pods.}
                cache:
                  description: A VinylCache in front of nginx, purged when the page changes.
                  type: object
                  properties:
                    enabled: {type: boolean, default: false}
                    replicas: {type: integer, minimum: 0, maximum: 100, default: 1}
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                phase: {type: string, enum: [Pending, Ready, Error, Terminating]}
                message: {type: string}
                lastTransitionTime: {type: string, format: date-time}
                served: {type: string, description: The rollout that visitors were last known to get.}
                operator:
                  description: The operator's record of its last run.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
