---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: themes.webhosting.timebertt.dev
spec:
  group: webhosting.timebertt.dev
  scope: Cluster
  names: {kind: Theme, listKind: ThemeList, plural: themes, singular: theme}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Color, type: string, jsonPath: .spec.color}
        - {name: Font, type: string, jsonPath: .spec.fontFamily}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A color and a font that Websites can use.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [color, fontFamily]
              properties:
                color: {type: string, maxLength: 200, description: A CSS color for the page's text.}
                fontFamily: {type: string, maxLength: 500, description: "Font names, separated by commas."}
